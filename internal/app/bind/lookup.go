package bind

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

// Code maps each source file of the checkout to its text. Dependencies, tests and examples are left out.
func Code(checkoutDir string) map[string]string {
	code := map[string]string{}
	if found, err := survey(checkoutDir); err == nil {
		for _, name := range found.find(`\.([cm]?[jt]sx?|py|go)$`) {
			code[name] = found.code(name)
		}
	}
	return code
}
