"""The pessimistic purchase in SimPy: a pool, a row lock and five round trips.

Prints the purchases simulated for each second of CPU. It keeps no figures and
draws no random numbers, so SimPy does less than lockscope does.
"""
import time

import simpy

USERS, POOL, WORK, ROUND_TRIP, COMMIT, SECONDS = 50, 10, 5e-3, 1e-4, 5e-4, 1000
purchases = 0


def buyer(env, pool, row):
    global purchases
    while True:
        with pool.request() as connection:
            yield connection
            yield env.timeout(ROUND_TRIP)  # BEGIN
            with row.request() as lock:
                yield lock
                yield env.timeout(ROUND_TRIP)  # SELECT ... FOR UPDATE
                yield env.timeout(WORK)
                yield env.timeout(ROUND_TRIP)  # UPDATE
                yield env.timeout(ROUND_TRIP)  # INSERT
                yield env.timeout(ROUND_TRIP + COMMIT)
        purchases += 1


env = simpy.Environment()
pool, row = simpy.Resource(env, POOL), simpy.Resource(env, 1)
for _ in range(USERS):
    env.process(buyer(env, pool, row))
start = time.process_time()
env.run(until=SECONDS)
print(purchases / (time.process_time() - start))
