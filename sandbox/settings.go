package sandbox

// Set changes the policy as the command line's flag of that name does, so that
// a host can offer the same options: Set("rw", dir) adds dir to ReadWrite.
func (p *Policy) Set(name, value string) error {
	switch name {
	case "rw":
		p.ReadWrite = append(p.ReadWrite, value)
	case "ro":
		p.ReadOnly = append(p.ReadOnly, value)
	case "hide":
		p.Hidden = append(p.Hidden, value)
	case "dev":
		p.Devices = append(p.Devices, value)
	case "socket":
		p.Sockets = append(p.Sockets, value)
	case "chdir":
		p.Dir = value
	case "home":
		p.Home = value
	case "env":
		p.Env = append(p.Env, value)
	case "net":
		p.Network = Network(value)
	case "worktree":
		p.Worktree = value
	case "draft":
		p.Draft = value
	case "seccomp":
		p.Seccomp = value
	case "without":
		p.Without = append(p.Without, Layer(value))
	default:
		return refuse("cannot set "+name, "a policy has no such setting", "")
	}
	return p.checkChoices()
}
