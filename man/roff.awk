# SPDX-License-Identifier: MIT
# Writes roff, for help.awk and markdown.awk.

function replace(text, old, new,    done, at)
{
	while ((at = index(text, old))) {
		done = done substr(text, 1, at - 1) new
		text = substr(text, at + length(old))
	}
	return done text
}

# What is copied from the page must work in a shell, so these signs stay ASCII.
function escape(text)
{
	text = replace(text, "\\", "\\e")
	text = replace(text, "-", "\\-")
	text = replace(text, "'", "\\(aq")
	text = replace(text, "\"", "\\(dq")
	text = replace(text, "µ", "\\(mc")
	return replace(text, "−", "\\(mi")
}

function put(roff)
{
	print (roff ~ /^\./ ? "\\&" : "") roff
	begun = 1
}

function end_block()
{
	if (block == "code")
		print ".EE\n.RE"
	block = ""
}

# Begins a block of that kind, unless one is under way. A heading needs no break after it.
function enter(kind)
{
	if (block == kind)
		return
	end_block()
	if (begun)
		print ".PP"
	if (kind == "code")
		print ".RS 4\n.EX"
	block = kind
}

function item(tag)
{
	end_block()
	print ".TP"
	put(tag)
	block = "item"
}

END { end_block() }
