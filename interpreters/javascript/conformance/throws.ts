type Removed = number;
const b: Removed = 2;
throw "boom";
