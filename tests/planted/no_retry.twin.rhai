account(1).balance
