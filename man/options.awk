# usage: awk -f options.awk HELP TEMPLATE
# Copies a man page, with the options of a tool's --help in place of the line @OPTIONS@.

BEGIN {
	escapes["\\"] = "\\e"
	escapes["-"] = "\\-"
	escapes["'"] = "\\(aq"
}

# Not by gsub: awks differ on backslashes in its replacement.
function roff(text,    result, i, letter) {
	result = "\\&"
	for (i = 1; i <= length(text); i++) {
		letter = substr(text, i, 1)
		result = result (letter in escapes ? escapes[letter] : letter)
	}
	return result
}

function add(line) {
	options = options line "\n"
}

FNR != NR {
	printf "%s", ($0 == "@OPTIONS@" ? options : $0 "\n")
	next
}

/^[A-Z].*:$/ {
	heading = substr($0, 1, length($0) - 1)
	listing = 0
	next
}

/^  -/ && (listing || heading != "") {
	if (heading != "")
		add(".SS \"" roff(heading) "\"")
	heading = ""
	listing = 1
	names = substr($0, 3)
	gap = index(names, "  ")
	add(".TP\n\\fB" roff(gap ? substr(names, 1, gap - 1) : names) "\\fR")
	if (!gap)
		next
	$0 = " " substr(names, gap)
}

listing && /^   / {
	sub(/^ +/, "")
	add(roff($0))
	next
}

{
	heading = ""
	listing = 0
}
