let text = "x";
loop { try { text += text; } catch {} }
