/* The mails that git format-patch writes. A diff in a commit message is no part of the change. */
#include "patch/parts.h"

struct mail {
    size_t start, end; /* its signature is not in it */
    bool is_from_git;
    size_t diffstat; /* the line "---" before it; 0 if there is none */
};

static bool starts_git_mail(const char *line)
{
    return starts_with(line, "From ") && ends_with(line, " Mon Sep 17 00:00:00 2001");
}

static bool starts_diff(const char *line)
{
    return starts_with(line, "diff -") || starts_with(line, "--- ");
}

/* Notes or a range-diff may stand between the dashes and the diffstat. */
static bool starts_diffstat(const struct patch_line *line)
{
    if (!text_equal(line->text, "---"))
        return false;
    for (line++; line->text && !text_equal(line->text, "---") && !starts_diff(line->text); line++)
        if (strstr(line->text, " changed") && text_matches(line->text, "^ *[0-9]+ files? changed"))
            return true;
    return false;
}

static bool is_signature(const struct patch_line *line)
{
    const char *next = line[1].text;

    /* In a hunk, the same line removes "- ". */
    return text_equal(line->text, "-- ") && (!next || (*next && !strchr(" +-@\\", *next))) &&
           !(next && starts_diff(next));
}

static int read_mail(struct patch *patch, const struct patch_line *lines, size_t start,
                     struct mail *ret)
{
    struct mail mail = {start, start + 1, starts_git_mail(lines[start].text), 0};

    for (const struct patch_line *line; (line = lines + mail.end)->text; mail.end++) {
        if (starts_git_mail(line->text) || is_signature(line) ||
            (starts_with(line->text, "Subject: ") && (!mail.is_from_git || mail.diffstat)))
            break;
        if (!starts_diffstat(line))
            continue;
        if (!mail.diffstat)
            mail.diffstat = mail.end;
        else
            TRY(patch_doubt(patch, mail.end + 1,
                            "this mail has two diffstats, so it is unclear where its message ends\n"
                            "Indent what the message quotes, or give each patch a file."));
    }
    *ret = mail;
    return 0;
}

static bool is_cover_letter(const struct patch_line *lines, const struct mail *mail)
{
    for (size_t i = mail->start; i < mail->end; i++)
        if (starts_with(lines[i].text, "Subject: "))
            return text_matches(lines[i].text, "^Subject: \\[([^]]* )?0+/[0-9]+\\]");
    return false;
}

static int remove_message(struct patch *patch, struct patch_line *lines, const struct mail *mail)
{
    const bool is_cover = is_cover_letter(lines, mail);
    const size_t end = is_cover ? mail->end : mail->diffstat;
    size_t hunk = mail->start;

    patch->has_cover_letter |= is_cover;
    for (size_t i = mail->start; mail->is_from_git && i < mail->end; i++) {
        lines[i].commit = lines[mail->start].commit;
        lines[i].may_be_quoted = !mail->diffstat;
    }
    while (hunk < end && !starts_with(lines[hunk].text, "@@ -"))
        hunk++;
    /* Without git's first line, this may as well be two patches, of which the second has a
     * diffstat. */
    if (hunk < end && !is_cover && !mail->is_from_git)
        return patch_doubt(patch, hunk + 1,
                           "this diff is above the diffstat, so it may be a part of the message\n"
                           "Indent what the message quotes, or give each patch a file.");
    if (hunk < end)
        strings_printf(patch->arena, &patch->notes,
                       "%s:%zu: this diff is in a %s, and is not applied", patch->name, hunk + 1,
                       is_cover ? "cover letter" : "commit message");
    for (size_t i = mail->start; i < end; i++)
        lines[i].text = "";
    return 0;
}

int mail_remove_messages(struct patch *patch, struct patch_lines *lines)
{
    struct patch_line *items = lines->items;
    size_t commit = 0;

    for (size_t i = 0; i < lines->count; i++) {
        const char *text = items[i].text;
        commit +=
            starts_git_mail(text) || starts_with(text, "Subject: ") || starts_with(text, "commit ");
        items[i].commit = commit;
        if (starts_with(text, "Content-Transfer-Encoding: ") &&
            text_matches(text, "[Qq]uoted-[Pp]rintable|[Bb]ase64"))
            TRY(patch_doubt(patch, i + 1,
                            "this mail is encoded for transport\n"
                            "Apply it with `git am`, and write it anew with `git format-patch`."));
    }
    for (size_t i = 0; i < lines->count;) {
        struct mail mail = {.end = i + 1};
        if (starts_git_mail(items[i].text) || starts_with(items[i].text, "Subject: ")) {
            TRY(read_mail(patch, items, i, &mail));
            TRY(remove_message(patch, items, &mail));
        }
        i = mail.end;
    }
    return 0;
}
