# A door.
@NFA-explicit
%Alphabet-auto
%Initial q0
%Final q1 \
  q2 # and no other
q0 code q1
q1 open q2
q0 "knock" q2
