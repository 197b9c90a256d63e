# SPDX-License-Identifier: MIT
# Turns a page of the manual into a part of a man page. A table's rows become tagged paragraphs,
# since its columns would not fit a terminal.

function unlink(text,    link, target)
{
	while (match(text, /\[[^][]*\]\([^()]*\)/)) {
		link = substr(text, RSTART + 1, RLENGTH - 2)
		target = substr(link, index(link, "](") + 2)
		link = substr(link, 1, index(link, "](") - 1)
		sub(/^\.\.\//, "", target)
		if (target !~ /^http/)
			sub(/#.*/, "", target)
		if (target != "" && target != link)
			link = link " (" target ")"
		text = substr(text, 1, RSTART - 1) link substr(text, RSTART + RLENGTH)
	}
	return text
}

function inline(text,    parts, count, i, done)
{
	count = split(escape(unlink(replace(text, "**", ""))), parts, "`")
	for (i = 1; i <= count; i++)
		done = done (i % 2 ? parts[i] : "\\fB" parts[i] "\\fR")
	return done
}

function split_row(cells,    count, i)
{
	count = split(replace(substr($0, 2), "\\|", "\001"), cells, "|") - 1
	for (i = 1; i <= count; i++) {
		gsub(/^ +| +$/, "", cells[i])
		cells[i] = replace(cells[i], "\001", "|")
	}
	return count
}

function heading(macro, text)
{
	end_block()
	print macro " " inline(text)
	begun = 0
}

function label(column)
{
	return tolower(substr(column, 1, 1)) substr(column, 2) ": "
}

# The last column describes, and those between are given with their names.
function put_row(    cells, count, first, i, facts)
{
	count = split_row(cells)
	first = 1 + (columns[1] == "Section")
	if (first > 1 && cells[1] != "")
		heading(".SS", cells[1])
	item(inline(cells[first]))
	for (i = first + 1; i < count; i++)
		if (cells[i] != "")
			facts = facts (facts == "" ? "" : "; ") label(columns[i]) cells[i]
	if (count > first && cells[count] != "")
		put(inline((columns[count] ~ /^(Meaning|Sets)$/ ? "" : label(columns[count])) \
			   cells[count]))
	if (facts != "" && cells[count] != "")
		print ".br"
	if (facts != "")
		put(inline(facts))
}

/^```/ { fenced = !fenced; end_block(); next }
fenced || (block != "item" && sub(/^    /, "")) { enter("code"); put(escape($0)); next }

/^$/ {
	end_block()
	rows = 0
	next
}

/^# / { next }
sub(/^## /, "") { heading(".SH", toupper($0)); next }
sub(/^#+ /, "") { heading(".SS", $0); next }

/^\|/ {
	if (++rows == 1)
		split_row(columns)
	else if (rows > 2)
		put_row()
	next
}

sub(/^- /, "") {
	end_block()
	print ".IP \\(bu 2"
	block = "item"
}

{
	if (block != "item")
		enter("text")
	sub(/^ +/, "")
	put(inline($0))
}
