// A lock that compares a guess with its code, one byte in each cycle. It stops at the first byte that is wrong.
module lock #(parameter BYTES = 4) (
    input clk, reset, start,
    input [8*BYTES-1:0] code, guess,
    output reg done, opens
);
    reg [8*BYTES-1:0] expected, given;
    reg [7:0] left;
    wire is_wrong = expected[7:0] != given[7:0];

    always @(posedge clk) begin
        done <= 0;
        if (reset) begin
            left <= 0;
            opens <= 0;
        end else if (left == 0) begin
            if (start) {expected, given, left, opens} <= {code, guess, BYTES[7:0], 1'b0};
        end else if (is_wrong || left == 1) begin
            {left, done, opens} <= {8'd0, 1'b1, !is_wrong};
        end else begin
            {expected, given, left} <= {expected >> 8, given >> 8, left - 8'd1};
        end
    end
endmodule
