package sandbox

// expandPreset returns the hosts of a preset such as "@npm", in the forms of
// Policy.AllowNet.
func (pl *plan) expandPreset(name string) ([]string, error) {
	return nil, refuse("cannot allow "+name, "this build has no presets", "name the hosts")
}
