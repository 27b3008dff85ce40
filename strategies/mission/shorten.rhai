// One attempt: takes the previous attempt's route, and turns round the stretch that saves the most.

fn km(route) {
    let total = 0;
    for (stop, i) in route {
        let from = input.input.stops[stop];
        let to = input.input.stops[route[(i + 1) % route.len()]];
        total += abs(from[0] - to[0]) + abs(from[1] - to[1]);
    }
    total
}

let route = input.previous?.output?.route ?? input.input.stops.map(|stop, i| i);
let best = route;
for first in 1..route.len() {
    for last in first + 1..route.len() {
        let turned = route;
        for i in first..=last {
            turned[i] = route[first + last - i];
        }
        if km(turned) < km(best) {
            best = turned;
        }
    }
}

metric("km", km(best));
#{ route: best }
