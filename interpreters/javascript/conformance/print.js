console.log("hello");
console.log("wörld");
