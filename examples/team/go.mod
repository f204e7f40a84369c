module example.com/acme/acmecheck

go 1.26.7

require github.com/thothcheck/thothcheck v0.0.0

// Point this at your clone of thothcheck, then run `go mod tidy`.
replace github.com/thothcheck/thothcheck => ../..
