package sandbox

import (
	"strconv"

	"github.com/jail/jail/internal/tokens"
)

// checkTokens refuses a budget that nothing would be counted against.
func (p Policy) checkTokens() error {
	if p.MaxTokens > 0 && len(p.Secrets) == 0 {
		return refuse("cannot enforce "+p.spell(LimitMaxTokens), "jail reads only the replies of hosts that are given a secret",
			"add --secret NAME@HOST for the model's API")
	}
	return nil
}

// addBudget returns the budget that all the jail's commands share.
func (pl *plan) addBudget() *tokens.Budget {
	p := pl.policy
	budget := tokens.NewBudget(p.MaxTokens, func(spent int64) {
		p.notify(Notice{
			Kind: NoticeLimit, Subject: string(LimitMaxTokens),
			Message: "refusing further requests to the hosts of secrets: " + strconv.FormatInt(spent, 10) + " tokens are spent, of " + p.spell(LimitMaxTokens),
		})
	})
	pl.after = append(pl.after, func(s *session) error {
		s.meters = append(s.meters, func() func(*Result) {
			before := budget.Refusals()
			return func(result *Result) {
				if result.Limit == "" && result.Status() != 0 && budget.Refusals() > before {
					result.Limit = LimitMaxTokens
				}
			}
		})
		return nil
	})
	return budget
}
