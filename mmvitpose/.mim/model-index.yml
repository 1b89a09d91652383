Import: []
