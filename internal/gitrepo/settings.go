//go:build linux

package gitrepo

import "strings"

// Git has hundreds of settings and gains more, and other programs keep theirs
// in its files. So these are allowlists: a setting that is not named here is
// taken to run a program. An entry is the shape of a key, or "section.*" for a
// whole section, with a space or a line break on each side.
const (
	// preferences name no program, file, host or secret.
	preferences = `
user.name user.email user.useconfigonly author.name author.email committer.name committer.email
advice.* color.* column.* i18n.* pretty.* status.* versionsort.* feature.* index.* pack.* checkout.*
core.abbrev core.autocrlf core.commentchar core.commentstring core.compression core.eol
core.preloadindex core.quotepath core.safecrlf core.untrackedcache core.whitespace
am.threeway apply.whitespace blame.coloring blame.date blame.showemail
branch.autosetupmerge branch.autosetuprebase branch.sort
commit.cleanup commit.status commit.verbose
diff.algorithm diff.colormoved diff.colormovedws diff.context diff.indentheuristic
diff.interhunkcontext diff.mnemonicprefix diff.noprefix diff.relative diff.renamelimit diff.renames
diff.submodule diff.wserrorhighlight diff.*.xfuncname diff.*.wordregex
fetch.all fetch.fsckobjects fetch.parallel fetch.prune fetch.prunetags format.pretty format.signoff
gc.auto grep.column grep.extendedregexp grep.fullname grep.linenumber grep.patterntype
init.defaultbranch log.abbrevcommit log.date log.decorate log.follow log.mailmap maintenance.auto
merge.autostash merge.conflictstyle merge.ff merge.log merge.renamelimit merge.renames merge.stat
protocol.version pull.ff pull.rebase push.autosetupremote push.default push.followtags
rebase.abbreviatecommands rebase.autosquash rebase.autostash rebase.missingcommitscheck rebase.updaterefs
rerere.autoupdate rerere.enabled stash.showpatch stash.showstat submodule.recurse tag.sort
transfer.fsckobjects
`
	// bookkeeping is what git and its usual companions record in a repository
	// during everyday work.
	bookkeeping = `
core.bare core.filemode core.ignorecase core.logallrefupdates core.precomposeunicode
core.repositoryformatversion core.sparsecheckout core.sparsecheckoutcone
core.splitindex core.symlinks commit.gpgsign tag.gpgsign
extensions.objectformat extensions.relativeworktrees extensions.worktreeconfig
branch.*.description branch.*.merge branch.*.rebase branch.*.vscode-merge-base branch.*.gh-merge-base
branch.*.github-pr-base-branch branch.*.github-pr-owner-number
remote.*.fetch remote.*.gh-resolved remote.*.mirror remote.*.partialclonefilter remote.*.promisor
remote.*.prune remote.*.push remote.*.tagopt receive.denynonfastforwards
submodule.active submodule.*.active submodule.*.branch submodule.*.ignore
lfs.repositoryformatversion lfs.*.access lfs.*.locksverify maintenance.strategy
`
)

func (s setting) listedIn(list string) bool {
	section, _, _ := s.split()
	shape := s.shape()
	for entry := range strings.FieldsSeq(list) {
		if whole, ok := strings.CutSuffix(entry, ".*"); entry == shape || ok && whole == section {
			return true
		}
	}
	return false
}
