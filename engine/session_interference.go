package engine

import (
	"fmt"

	"lockscope/strategies"
)

// interferenceThreshold is the share of a lane's service time that slow statements must add for a warning.
const interferenceThreshold = 0.08

// describeInterference says whether lanes side by side are slowing each other. It compares each lane's
// time on the network and in the servers with what the same calls take on idle servers.
func (d *driver) describeInterference() string {
	info := d.state.Backend
	// The time that a user's SQL takes on an idle server is unknown.
	if info.Simulated || GetTerms(d.state.Scenario.Params.Workload).IsUserDefined || len(d.state.Scenario.ListActiveLanes()) < 2 {
		return ""
	}
	var worst float64
	for _, v := range d.lanes {
		r := &v.state.Recent
		if !v.state.Ready || r.Bought == 0 {
			continue
		}
		requestsPerPurchase := float64(r.Requests) / float64(r.Bought)
		network := requestsPerPurchase * float64(r.Time[strategies.OnNetwork].Duration())
		work := requestsPerPurchase * float64(r.Time[strategies.Working].Duration())
		server := info.GetDatabase(v.database)
		idle := float64(r.Cost.SQLPerPurchase+r.Cost.RedisPerPurchase)*float64(2*server.RoundTrip) + float64(server.Commit)
		worst = max(worst, (network-idle)/(work+idle))
	}
	if worst < interferenceThreshold {
		return ""
	}
	return fmt.Sprintf("lanes side by side slow each other on these servers: requests take up to %.0f%% longer to serve than on quiet ones", 100*worst)
}
