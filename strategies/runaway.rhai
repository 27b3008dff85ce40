// Never ends, and catches every error. A limit is not an error that a script can catch, so the
// sandbox stops it all the same, and keeps what it reported. Try `--timeout 1s` or `--fuel 100M`.

event("started", #{ plan: "count for ever" });

let count = 0;
loop {
    try {
        loop { count += 1; }
    } catch {
        print("still here");
    }
}
