/* Starts two calls, cancels the first, and outputs the reply to the second. */
#include "strategy.h"

int main(void) {
    static const char first[] = "{\"tool\":\"echo\",\"args\":1}";
    static const char second[] = "{\"tool\":\"echo\",\"args\":2}";
    strategy_call_cancel(strategy_call_start(first, sizeof first - 1));
    long long call = strategy_call_start(second, sizeof second - 1);
    size_t len;
    if (strategy_call_wait(-1, &len) != call) return 1;
    char *reply = malloc(len);
    strategy_reply(reply);
    strategy_output(reply, len);
    return strategy_call_wait(1000, &len) != 0 || strategy_call_wait(-1, &len) != -1;
}
