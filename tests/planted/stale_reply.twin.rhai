[1, 2].map(|id| account(id).balance)
