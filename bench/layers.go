//go:build linux

package main

import "errors"

func init() { measures["layers"] = measureLayers }

// measureLayers shows which part of the kernel a job's overhead goes to.
func measureLayers(w *world) ([]comparison, error) {
	_, err := w.buildGoProgram()
	under := func(what string, j job, flags ...string) comparison {
		j.what = what
		return w.overheadWith(j, flags...)
	}
	const noLandlock, noSeccomp = "--without=landlock", "--without=seccomp"
	return []comparison{
		under("the file job, mounts alone", shuffleFiles, noLandlock, noSeccomp),
		under("the file job, mounts and seccomp", shuffleFiles, noLandlock),
		under("the file job, mounts and Landlock", shuffleFiles, noSeccomp),
		under("go build, mounts and overlay alone", goBuild, noLandlock, noSeccomp),
		under("go build, all but the overlay", goBuild, "--rw", w.home+"/.cache/go-build"),
	}, errors.Join(err, w.writeTree())
}
