package result

import (
	"cmp"
	"fmt"
	"strconv"

	"lockscope/engine/config"
	"lockscope/engine/format"
)

// ItemUse describes the requests for the items Item to LastItem, which are usually one and the same.
type ItemUse struct {
	Item     int   `json:"item"`
	LastItem int   `json:"last_item"`
	Requests int64 `json:"requests"`
	// Share is that of the lane's requests whose cart has the item; for a range, the mean over its items.
	Share format.NullFloat `json:"share"`
	// MeanWait is a request's wait for the item's lock or row. WaitShare is the row's share of all such waiting.
	MeanWait  format.Millis    `json:"mean_wait_ms"`
	WaitShare format.NullFloat `json:"wait_share"`
	// Failures counts the attempts that ended at the item: in a conflict, a busy lock, a timeout or a deadlock.
	Failures int64 `json:"failed_attempts"`
}

// ItemUseLegend explains a table of ItemUse.
const ItemUseLegend = "A range has the mean share of its items. Failed counts the attempts that ended at the item, in a conflict, a timeout or a deadlock."

// CompareItemShares orders by Share.
func CompareItemShares(a, b ItemUse) int { return cmp.Compare(a.Share, b.Share) }

// FormatItems returns the item's number, or the range.
func (u ItemUse) FormatItems() string {
	if u.Item == u.LastItem {
		return strconv.Itoa(u.Item)
	}
	return fmt.Sprintf("%d–%d", u.Item, u.LastItem)
}

// FormatShare returns Share as a percentage, which for one of many items may be tiny.
func (u ItemUse) FormatShare() string {
	if u.Share > 0 && u.Share < 0.001 {
		return "<0.1%"
	}
	return u.Share.FormatPercent()
}

// HottestItem is the item whose lock or row Queueing.Lock describes, in a sale of several.
type HottestItem struct {
	Item  int              `json:"item"`
	Share format.NullFloat `json:"share"`
	Hold  format.Millis    `json:"hold_ms"`
}

// GetSellOutTime returns SellOutTime, or NaN if no sale has sold out.
func (r *Result) GetSellOutTime() format.Millis {
	if r.SellOutTime == nil {
		return format.Millis(format.NaN())
	}
	return *r.SellOutTime
}

// IsSingleSale reports whether the lane sold its stock once.
func (r *Result) IsSingleSale() bool { return r.Params.Sales == config.SingleSale }

// GetHottestShare returns the share of requests for the most popular of several items, or NaN.
func (r *Result) GetHottestShare() format.NullFloat {
	if len(r.Items) == 0 {
		return format.NaN()
	}
	return r.Items[0].Share
}

// DescribeExpiryRate returns "once in N holds", or an empty string if holdsPerExpiry is 0.
func DescribeExpiryRate(holdsPerExpiry int64) string {
	switch {
	case holdsPerExpiry == 0:
		return ""
	case holdsPerExpiry == 1:
		return "in most holds"
	case holdsPerExpiry < 1e6:
		return fmt.Sprintf("once in %d holds", holdsPerExpiry)
	case holdsPerExpiry < 1e9:
		return fmt.Sprintf("once in %.0f million holds", float64(holdsPerExpiry)/1e6)
	}
	return fmt.Sprintf("once in %.0f billion holds", float64(holdsPerExpiry)/1e9)
}
