function down(n: number): unknown[] { return [down(n + 1)]; }
down(0);
