/* Putting text into Markdown, XML and HTML, so that it stays text. */
#pragma once

#include "base/base.h"

/* On one line, as in a table's cell. */
const char *markdown_escape(struct arena *arena, const char *text);

/* For an element's content, or an attribute in double quotes. */
const char *xml_escape(struct arena *arena, const char *text);
