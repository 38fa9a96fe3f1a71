// Package conformance has no API. Its folders hold what every device must pass, and all
// other support for this module's tests. They may change in any release.
package conformance
