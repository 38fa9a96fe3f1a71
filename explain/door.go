package explain

import (
	"github.com/shoal-ml/shoal/internal/account"
	"github.com/shoal-ml/shoal/internal/door"
)

func init() {
	door.NewReport = func(a *account.Account) any { return newReport(a) }
}
