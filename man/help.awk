# SPDX-License-Identifier: MIT
# Turns the output of --help into a part of a man page.

/^$/ {
	end_block()
	example = 0
	next
}

sub(/^Usage: /, "") || (block == "usage" && sub(/^ +/, "")) {
	if (block == "usage")
		print ".br"
	enter("usage")
	put("\\fB" escape($0) "\\fR")
	next
}

example {
	enter("code")
	put(escape(substr($0, 3)))
	next
}

# An option or a subcommand. A long one leaves only one space before its description, or has none.
match($0, /^  -[^ ]*( [[A-Z][^ ]*)?(, -[^ ]*( [[A-Z][^ ]*)?)*( [^ ]*[|][^ ]*)?|^  [a-z]+/) {
	text = substr($0, RLENGTH + 1)
	item("\\fB" escape(substr($0, 3, RLENGTH - 2)) "\\fR")
	sub(/^ +/, "", text)
	if (text != "")
		put(escape(text))
	next
}

block == "item" && sub(/^ +/, "") {
	put(escape($0))
	next
}

{
	enter("text")
	put(escape($0))
	example = /^Examples?:$/
}
