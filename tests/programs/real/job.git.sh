# A short history, packed by two threads and read back.
set -e
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null
export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.org GIT_AUTHOR_DATE='2020-01-01 00:00 +0000'
export GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.org GIT_COMMITTER_DATE="$GIT_AUTHOR_DATE"
git init -q -b main repository
cd repository
for last in 300 400; do
	seq $last >numbers
	git add numbers
	git -c maintenance.auto=false commit -q -m "Count to $last"
done
git -c pack.threads=2 repack -adq
git log --stat
git grep --threads=2 -c 7 HEAD
