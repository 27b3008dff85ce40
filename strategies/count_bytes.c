/* A strategy in C: it counts the bytes of its input and reports the count as a metric. */
#include <stdio.h>

#include "strategy.h"

int main(void) {
    size_t bytes = 0;
    while (getchar() != EOF) bytes++;

    char json[128];
    snprintf(json, sizeof json,
             "{\"tool\":\"report.metric\",\"args\":{\"name\":\"bytes\",\"value\":%zu}}", bytes);
    char *reply = strategy_call(json);

    /* A prefix tells success from failure. To read a value, link a JSON parser. */
    static const char ok[] = "{\"ok\"";
    if (strncmp(reply, ok, sizeof ok - 1) != 0) strategy_fail(reply, strlen(reply));
    free(reply);

    int len = snprintf(json, sizeof json, "{\"bytes\":%zu}", bytes);
    strategy_output(json, (size_t)len);
    return 0;
}
