package dist

import "github.com/shoal-ml/shoal/internal/door"

func init() {
	door.Over = over
}
