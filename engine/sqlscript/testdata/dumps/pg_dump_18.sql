--
-- PostgreSQL database dump
--

\restrict lRtgfrJbB5m8O3TSeqk3EkNvOkgUSYMLUkr2NZ7n1UH0De9wJo7r190AZp4EY2W

-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

DROP DATABASE shop;
--
-- Name: shop; Type: DATABASE; Schema: -; Owner: postgres
--

CREATE DATABASE shop WITH TEMPLATE = template0 ENCODING = 'UTF8' LOCALE_PROVIDER = libc LOCALE = 'C';


ALTER DATABASE shop OWNER TO postgres;

\unrestrict lRtgfrJbB5m8O3TSeqk3EkNvOkgUSYMLUkr2NZ7n1UH0De9wJo7r190AZp4EY2W
\connect shop
\restrict lRtgfrJbB5m8O3TSeqk3EkNvOkgUSYMLUkr2NZ7n1UH0De9wJo7r190AZp4EY2W

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: mood; Type: TYPE; Schema: public; Owner: postgres
--

CREATE TYPE public.mood AS ENUM (
    'a;b',
    'it''s'
);


ALTER TYPE public.mood OWNER TO postgres;

--
-- Name: add_log(); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.add_log() RETURNS trigger
    LANGUAGE plpgsql
    AS $_$
DECLARE n INT := 1; BEGIN INSERT INTO log VALUES (n); PERFORM $$;$$; RETURN NEW; END;
$_$;


ALTER FUNCTION public.add_log() OWNER TO postgres;

--
-- Name: get_sign(integer); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.get_sign(n integer) RETURNS integer
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT 1;
 SELECT
         CASE
             WHEN (n < 0) THEN '-1'::integer
             ELSE 1
         END AS "case";
END;


ALTER FUNCTION public.get_sign(n integer) OWNER TO postgres;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: log; Type: TABLE; Schema: public; Owner: shop_owner
--

CREATE TABLE public.log (
    id integer
);


ALTER TABLE public.log OWNER TO shop_owner;

--
-- Name: TABLE log; Type: COMMENT; Schema: public; Owner: shop_owner
--

COMMENT ON TABLE public.log IS 'OWNER TO nobody;';


--
-- Name: odd;name; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public."odd;name" (
    id integer NOT NULL,
    note text DEFAULT ':x;'::text,
    tags integer[],
    state public.mood,
    data bytea
);


ALTER TABLE public."odd;name" OWNER TO postgres;

--
-- Name: odd;name_id_seq; Type: SEQUENCE; Schema: public; Owner: postgres
--

CREATE SEQUENCE public."odd;name_id_seq"
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public."odd;name_id_seq" OWNER TO postgres;

--
-- Name: odd;name_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: postgres
--

ALTER SEQUENCE public."odd;name_id_seq" OWNED BY public."odd;name".id;


--
-- Name: slices; Type: VIEW; Schema: public; Owner: postgres
--

CREATE VIEW public.slices AS
 SELECT tags[1:id] AS tags,
    (id # 1) AS flipped
   FROM public."odd;name";


ALTER VIEW public.slices OWNER TO postgres;

--
-- Name: odd;name id; Type: DEFAULT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY public."odd;name" ALTER COLUMN id SET DEFAULT nextval('public."odd;name_id_seq"'::regclass);


--
-- Data for Name: log; Type: TABLE DATA; Schema: public; Owner: shop_owner
--

COPY public.log (id) FROM stdin;
\.


--
-- Data for Name: odd;name; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public."odd;name" (id, note, tags, state, data) FROM stdin;
1	line\n\\.\n-- @lane x	{1,2}	a;b	\\x00ff
2	ends in \\	\N	it's	\N
3	é :name $$ /*	{}	\N	\\x
\.


--
-- Name: odd;name_id_seq; Type: SEQUENCE SET; Schema: public; Owner: postgres
--

SELECT pg_catalog.setval('public."odd;name_id_seq"', 3, true);


--
-- Name: odd;name odd;name_pkey; Type: CONSTRAINT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY public."odd;name"
    ADD CONSTRAINT "odd;name_pkey" PRIMARY KEY (id);


--
-- Name: odd;name on_delete; Type: RULE; Schema: public; Owner: postgres
--

CREATE RULE on_delete AS
    ON DELETE TO public."odd;name" DO ( INSERT INTO public.log (id)
  VALUES (1);
 INSERT INTO public.log (id)
  VALUES (2);
);


--
-- Name: odd;name on_update; Type: TRIGGER; Schema: public; Owner: postgres
--

CREATE TRIGGER on_update AFTER UPDATE ON public."odd;name" FOR EACH ROW EXECUTE FUNCTION public.add_log();


--
-- Name: TABLE slices; Type: ACL; Schema: public; Owner: postgres
--

GRANT SELECT ON TABLE public.slices TO shop_owner;


--
-- Name: DEFAULT PRIVILEGES FOR TABLES; Type: DEFAULT ACL; Schema: -; Owner: postgres
--

ALTER DEFAULT PRIVILEGES FOR ROLE postgres GRANT SELECT ON TABLES TO shop_owner;


--
-- PostgreSQL database dump complete
--

\unrestrict lRtgfrJbB5m8O3TSeqk3EkNvOkgUSYMLUkr2NZ7n1UH0De9wJo7r190AZp4EY2W

