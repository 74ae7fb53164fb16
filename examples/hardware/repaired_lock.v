// The same lock, which notes a wrong byte and goes on to the last.
module repaired_lock #(parameter BYTES = 4) (
    input clk, reset, start,
    input [8*BYTES-1:0] code, guess,
    output reg done, opens
);
    reg [8*BYTES-1:0] expected, given;
    reg [7:0] left;
    reg was_wrong;
    wire is_wrong = was_wrong || expected[7:0] != given[7:0];

    always @(posedge clk) begin
        done <= 0;
        if (reset) begin
            left <= 0;
            opens <= 0;
        end else if (left == 0) begin
            if (start) {expected, given, left, was_wrong, opens} <= {code, guess, BYTES[7:0], 2'b0};
        end else if (left == 1) begin
            {left, done, opens} <= {8'd0, 1'b1, !is_wrong};
        end else begin
            {expected, given, left, was_wrong} <= {expected >> 8, given >> 8, left - 8'd1, is_wrong};
        end
    end
endmodule
