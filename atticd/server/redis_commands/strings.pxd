# Compiled as it stands, which spares GET and SET a frame of the interpreter.
