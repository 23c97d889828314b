# usage: awk -f options.awk HELP TEMPLATE
# Copies a man page, with the options of a tool's --help in place of the line @OPTIONS@.

function roff(text) {
	gsub(/\\/, "\\\\e", text)
	gsub(/-/, "\\\\-", text)
	gsub(/'/, "\\\\(aq", text)
	return "\\&" text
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
