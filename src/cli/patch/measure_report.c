#include "cli/patch/measure_report.h"

#include <math.h>

#include "base/text.h"
#include "view/figure.h"

static double seconds_for_call(const struct ratio *ratio, bool is_control)
{
    return (double)ratio->samples[is_control] / MEASURE_HZ / ratio->calls[is_control];
}

void measure_report_print(const char *function, const char *tier, const struct ratio *ratio)
{
    printf("%s (%s), in %u rounds\n", function, tier, ratio->rounds);
    for (int is_control = 1; is_control >= 0; is_control--)
        printf("  %-8s %9s for a call  (%s calls, %s samples)\n", is_control ? "control" : "edit",
               FIGURE_BRIEF_TIME(seconds_for_call(ratio, is_control)),
               TEXT_COUNT(ratio->calls[is_control]), TEXT_COUNT(ratio->samples[is_control]));
    printf("  ratio    %9.3f             (99%% interval: %.3f to %.3f)\n", ratio->value, ratio->low,
           ratio->high);
    const char *verdict = ratio_verdict(ratio);
    if (g_str_equal(verdict, "noise"))
        puts("The difference is within the noise.");
    else
        printf("The edit is %s: a call takes %.1f%% %s time.\n", verdict,
               100 * fabs(ratio->value - 1), ratio->value < 1 ? "less" : "more");
}

static json_t *describe_side(const struct ratio *ratio, bool is_control)
{
    return json_pack("{sI sI sf}", "calls", (json_int_t)ratio->calls[is_control], "samples",
                     (json_int_t)ratio->samples[is_control], "seconds_for_call",
                     seconds_for_call(ratio, is_control));
}

json_t *measure_report_json(const struct ratio *ratio)
{
    return json_pack("{sf sf sf ss si so so}", "ratio", ratio->value, "low", ratio->low, "high",
                     ratio->high, "verdict", ratio_verdict(ratio), "rounds", ratio->rounds, "edit",
                     describe_side(ratio, false), "control", describe_side(ratio, true));
}
