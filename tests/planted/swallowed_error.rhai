// Takes a failure for an empty account.
try { return account(1).balance; } catch { return 0; }
