print("hello");
print("wörld");
