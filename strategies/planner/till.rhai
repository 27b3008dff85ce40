// The child's validator: the total must be what the till gained.

let gap = input.output - (input.input.closing - input.input.opening);
#{ met: gap == 0, reason: `the total is ${abs(gap)} away from the till` }
