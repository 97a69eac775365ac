# Compiled with no C types, since its classes extend plain ones.
