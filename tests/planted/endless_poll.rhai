// Polls for as long as it is told to.
while ask(2).ok?.done == false {}
account(1).balance
