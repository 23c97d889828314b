# Subshells, pipes, traps, a here-document and a background job.
trap 'echo signalled' USR1
trap 'echo trapped' TRAP
declare -A squares
for i in {1..200}; do squares[$i]=$((i * i)); done
printf '%s\n' "${squares[@]}" | sort -n | tail -3
kill -USR1 $$
kill -TRAP $$
(exit 3) &
wait $!
echo "status $? $(echo nested "$(echo twice)")"
while read -r word; do echo "${word^^}"; done <<END
one
two
END
exit 4
