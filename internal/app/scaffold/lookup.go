package scaffold

// Routes maps each route in the checkout's backend, spelled as an http step, to its file and line.
// A folder that cannot be read has none.
func Routes(checkoutDir string) map[string]string {
	places := map[string]string{}
	if found, err := survey(checkoutDir); err == nil {
		routes, _ := found.routes()
		for _, r := range routes {
			places[r.binding()] = r.place
		}
	}
	return places
}
