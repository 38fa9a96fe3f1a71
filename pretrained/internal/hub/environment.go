package hub

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// environment is what huggingface_hub's variables say.
type environment struct {
	cache, tokenFile string
	endpoint         *url.URL
	offline          error // why the Hub must not be asked, or nil

	headTimeout, stallTimeout       time.Duration
	anonymous, noSymlinks, hideBars bool
}

func readEnvironment() (*environment, error) {
	home := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache"), "huggingface"))
	e := &environment{
		anonymous:  isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN"),
		noSymlinks: isSet("HF_HUB_DISABLE_SYMLINKS"),
		hideBars:   isSet("HF_HUB_DISABLE_PROGRESS_BARS"),
	}
	offline := "HF_HUB_OFFLINE"
	if os.Getenv(offline) == "" {
		offline = "TRANSFORMERS_OFFLINE"
	}
	if isSet(offline) {
		e.offline = fmt.Errorf("%s forbids asking the Hub", offline)
	}
	e.tokenFile, _ = expand(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home, "token"))) // with no home there is no token
	var errs [4]error
	e.cache, errs[0] = expand(cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub")))
	e.endpoint, errs[1] = readEndpoint()
	e.headTimeout, errs[2] = readTimeout("HF_HUB_ETAG_TIMEOUT")
	e.stallTimeout, errs[3] = readTimeout("HF_HUB_DOWNLOAD_TIMEOUT")
	return e, errors.Join(errs[:]...)
}

func isSet(variable string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(variable)))
}

// expand replaces a leading tilde, and the variables that are set.
func expand(path string) (string, error) {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("there is no folder for the cache, so set HF_HOME: %w", err)
		}
		path = home + path[1:]
	}
	return os.Expand(path, func(variable string) string {
		if value, ok := os.LookupEnv(variable); ok {
			return value
		}
		return "$" + variable
	}), nil
}

func readEndpoint() (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("HF_ENDPOINT must have the form https://host or http://host, with a port and a path if need be")
	}
	return u, nil
}

func readTimeout(variable string) (time.Duration, error) {
	const byDefault, longest = 10, 1 << 32 // seconds
	seconds, err := strconv.ParseUint(cmp.Or(strings.TrimSpace(os.Getenv(variable)), "0"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is %q, and must be a whole number of seconds", variable, os.Getenv(variable))
	}
	return time.Duration(min(cmp.Or(seconds, byDefault), longest)) * time.Second, nil
}

// token returns the user's token, or nothing.
func (e *environment) token() (string, error) {
	if e.anonymous {
		return "", nil
	}
	source, token := "HF_TOKEN", strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN")))
	if token == "" {
		saved, err := os.ReadFile(e.tokenFile)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("reading the token: %w", err)
		}
		source, token = e.tokenFile, strings.TrimSpace(string(saved))
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return "", fmt.Errorf("the token in %s has a blank, or a character that is not printable ASCII", source)
	}
	return token, nil
}
