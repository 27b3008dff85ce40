const kept: Uint8Array[] = [];
for (;;) { try { kept.push(new Uint8Array(1 << 20)); } catch {} }
