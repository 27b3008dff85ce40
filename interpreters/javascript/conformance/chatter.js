for (;;) { try { await tool("echo", 1); } catch {} }
