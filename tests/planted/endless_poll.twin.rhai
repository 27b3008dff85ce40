let polls = 0;
while ask(2).ok?.done == false {
    polls += 1;
    if polls == 20 { throw "it never finished"; }
}
account(1).balance
