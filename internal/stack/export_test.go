package stack

// ProbeAddr is the address of the control API.
func (st *Stack) ProbeAddr() string { return st.nodes[0].conn.Addr }

// Identity is what a run's leftovers are found by.
func (s *Site) Identity() (label, dir string) { return labelRun + "=" + s.facts.ID, s.facts.Dir }
