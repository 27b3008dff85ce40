loop { try { tool("echo", 1); } catch {} }
