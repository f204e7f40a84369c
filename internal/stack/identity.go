package stack

// NamedImages maps "backend" and each service to the id of the image that the profile names for it.
// An image that was built is left out, since its id differs on each machine.
func (s *Site) NamedImages() map[string]string {
	ids := map[string]string{}
	for name, image := range s.facts.Images {
		if imageSources(s.profile)[name].Image != "" {
			ids[name] = image.ID
		}
	}
	return ids
}
