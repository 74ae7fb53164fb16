@NFA-bits
%Initial q0
%Final !q0 & !q2
q0 (a1 & !a2) | a2 q1
q1 \true q2
