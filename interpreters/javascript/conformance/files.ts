write_file("/out/b.txt", read_file("/in/a.txt") + "!");
let refused = 0;
try { write_file("/in/c.txt", "x"); } catch { refused++; }
try { read_file("/in/../secret.txt"); } catch { refused++; }
[list_dir("/in"), refused];
