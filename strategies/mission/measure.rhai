// A validator. It believes nothing of the attempt but the route, and says how near that is.

let stops = input.input.stops;
let route = input.output?.route ?? [];

let visited = route;
visited.sort();
if visited != stops.map(|stop, i| i) {
    return #{ met: false, reason: "the route must visit every stop once" };
}

let km = 0;
let here = stops[route[-1]];
for stop in route {
    km += abs(here[0] - stops[stop][0]) + abs(here[1] - stops[stop][1]);
    here = stops[stop];
}
#{ met: km <= input.input.max_km, reason: `the route is ${km} km long`, score: -km }
