#include "installer/report.h"

#include "base/log.h"

void report_drivers(struct arena *arena, const struct install_report *report)
{
    if (report->to && !report->from)
        log_line("driver", "%s, where there was none", report->to);
    else if (report->unused)
        log_line("driver", "%s, beside %s", report->to, report->from);
    else if (report->to && text_equal(report->from, report->to))
        log_line("driver", "%s, as before", report->to);
    else if (report->to)
        log_line("driver", "from %s to %s", report->from, report->to);
    if (report->waits)
        log_line(
            "waits",
            "%s stays in use until a reboot, or until nvidia-start is restarted on a drained node",
            report->from);
    if (report->unused)
        log_note("%s is not used: %s", report->to, report->unused);
    if (report->kept.count > 0)
        log_line("keeps", "%s", strings_join(arena, &report->kept, ", "));
    if (report->pruned.count > 0)
        log_line("removes", "%s", strings_join(arena, &report->pruned, ", "));
}
